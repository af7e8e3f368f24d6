"""The parts of bench/chaos."""
