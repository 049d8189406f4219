"""Running a check command, and comparing what it shows."""
