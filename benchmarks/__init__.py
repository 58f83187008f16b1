"""Time, memory and throughput benchmarks. Baselines are measured in the same invocation."""
