"""State that spans regions: the partition, the landmark distances Γ and order dispatch."""
