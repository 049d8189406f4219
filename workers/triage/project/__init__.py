"""What a project says about itself: its units, their contracts and the design."""
