"""What the gate looks for in a diff: protected paths and tricks."""
