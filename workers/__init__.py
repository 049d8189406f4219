"""Jobs: a JSON request in, a JSON result out. Nothing here writes the log or decides what comes next."""
