"""The planner: takes work in, keeps each run's transcript, and asks the model what to do next. It runs no tool."""
