"""Events and state in words, for a terminal, a CI page or a notification."""
