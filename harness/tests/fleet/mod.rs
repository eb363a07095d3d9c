//! Shards, merging and pipelines, on real packages and a real Slurm and Kubernetes API server. GPU jobs run on the stand-in driver.

mod api_server;
mod cluster;
mod foreign;
mod gate;
mod kubernetes;
mod merge;
mod plan;
mod project;
mod services;
mod shards;
mod slurm;
mod tools;
