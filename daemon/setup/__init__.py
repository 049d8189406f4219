"""Getting a project and its agent ready: init, doctor, connect, try-agent, schema and the demo."""
