"""Getting a project and its agent ready: init, doctor and try-agent."""
