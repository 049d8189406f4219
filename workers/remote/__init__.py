"""Jobs on a host that cannot see the project."""
