"""Each kind of tool and each ability of an agent, small and large, through each interface."""
