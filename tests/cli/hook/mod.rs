mod calls;
mod checkpoints;
