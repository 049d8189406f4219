"""mendloop: watch test reports, triage failures, and prove repairs."""
