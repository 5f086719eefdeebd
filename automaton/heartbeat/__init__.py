"""What happens at a time, with no model call: tasks, schedules and watches."""
