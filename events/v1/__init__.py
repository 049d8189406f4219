"""Format 1 of the log: its events, state and rules as they were released. Nothing here may change.

In that design the agent worked in the person's tree. This code only opens and verifies what it recorded.
"""
