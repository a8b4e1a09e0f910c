package split_test

import (
	"fmt"
	"log"

	"github.com/gozarr/gozarr/dataset/split"
)

func ExampleResolve() {
	splits := []split.Info{
		{Name: "train", ShardLengths: []int{40, 40, 20}},
		{Name: "test", ShardLengths: []int{30}},
	}
	instructions, err := split.Resolve("train[75%:]+test[:10]", splits)
	if err != nil {
		log.Fatal(err)
	}
	for _, in := range instructions {
		fmt.Printf("%+v\n", in)
	}
	_, err = split.Resolve("train+tset", splits)
	fmt.Println(err)
	// Output:
	// {Split:train Shard:1 Skip:35 Take:5}
	// {Split:train Shard:2 Skip:0 Take:20}
	// {Split:test Shard:0 Skip:0 Take:10}
	// split spec "train+tset", at column 7 ("tset"): unknown split "tset"; the splits are [train, test]
}

func ExampleEven() {
	splits := []split.Info{{Name: "train", ShardLengths: []int{6, 4}}}
	parts, err := split.Even("train", splits, 3, false)
	if err != nil {
		log.Fatal(err)
	}
	for _, part := range parts {
		fmt.Println(part)
	}
	// Output:
	// [{train 0 0 4}]
	// [{train 0 4 2} {train 1 0 1}]
	// [{train 1 1 3}]
}
