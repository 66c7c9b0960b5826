# Two processes on one machine's CPU, to try a distributed run. Add --use_cpu to the training options.
# Accelerate starts several processes only for MULTI_GPU; --use_cpu then makes them talk through gloo.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
num_processes: 2
main_process_ip: 127.0.0.1
mixed_precision: "no"
