mod analysis;
mod cluster;
mod engine;
mod model;
mod report;
mod runtime;
mod source;
#[cfg(test)]
mod testing;
