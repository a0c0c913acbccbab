//! Reading a `KubeSchedulerConfiguration`.
