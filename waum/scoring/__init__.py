"""From features and votes to a score per task, and from scores to a pruned crowd."""
