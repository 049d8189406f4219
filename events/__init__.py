"""The vocabulary, the log, and the pure rules over it. Nothing here reads a clock or runs a process."""
