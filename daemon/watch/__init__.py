"""Noticing what happens in the project: new reports, and changes to the person's tree."""
