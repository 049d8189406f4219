"""The repair-bridge/v1 exchange with an agent."""
