"""Triage of projects in which the tests are the specification."""
