"""What mendloop knows about test runners: how to get a whole, fresh run from each, or a run of some tests only."""
