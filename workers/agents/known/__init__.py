"""One description for each agent that the adapter can drive."""
