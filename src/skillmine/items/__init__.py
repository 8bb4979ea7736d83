"""Item analysis: what the answers say about each item, with no model of skills."""
