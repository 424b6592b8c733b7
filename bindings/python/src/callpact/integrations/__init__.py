"""One module for each framework. Each needs its framework installed."""
