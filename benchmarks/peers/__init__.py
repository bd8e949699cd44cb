"""The refund job on other durable runtimes, and the comparison with them: python -m benchmarks.peers"""
