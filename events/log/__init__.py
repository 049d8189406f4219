"""The log's lines, and what can be derived from them: the state, an audit, a bug's story."""
