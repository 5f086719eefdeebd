"""The ReAct loop: prompt, think, act, judge, and pick up again after any interruption."""
