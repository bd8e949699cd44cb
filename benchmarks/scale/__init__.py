"""What changes when there is much of something: stored runs, waiting approvals, requests or replicas."""
