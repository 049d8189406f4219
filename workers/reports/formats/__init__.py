"""One reader for each report format. A reader yields cases, and leaves cleaning and counting to others."""
