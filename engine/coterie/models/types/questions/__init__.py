"""What can be asked of a finished run: a pair, a supposition, a reason, what to find out."""
