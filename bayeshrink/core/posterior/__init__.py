"""What a posterior can be asked, and the paper's posterior as one kind of component."""
