"""The MCP server, through which a person's own agent asks what fails and has its work judged."""
