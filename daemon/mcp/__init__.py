"""The MCP server, and connecting it and the hook to a coding agent."""
