"""A front end of shifts and adds, which turns a stream's steps into frames."""
