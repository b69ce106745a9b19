module github.com/toolpost/toolpost/bench/peers/workload

go 1.26.0
