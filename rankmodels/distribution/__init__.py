"""`RankDistribution`, and the generic defaults from which a model inherits."""
