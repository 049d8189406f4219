"""The loop: the log's writer, the controller, and the jobs and processes that it keeps going."""
