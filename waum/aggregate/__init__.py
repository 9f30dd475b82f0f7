"""From votes to labels, without the features: one file per method."""
