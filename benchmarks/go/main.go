// Command bench writes or reads from many goroutines, through Statewell's client or etcd's.
//
// It prints how many microseconds each call took, one to a line.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	etcd "go.etcd.io/etcd/client/v3"

	"statewell"
)

const (
	namespace  = "shared"
	valueBytes = 100
	warmUp     = 300 * time.Millisecond
)

type system struct {
	set func(ctx context.Context, key, value string) error
	get func(ctx context.Context, key string) (string, error)
}

func connectStatewell(address string) (system, error) {
	client, err := statewell.New(statewell.Config{Address: address, Namespace: namespace})
	return system{
		set: func(ctx context.Context, key, value string) error {
			_, err := client.Set(ctx, key, value)
			return err
		},
		get: func(ctx context.Context, key string) (string, error) {
			entry, err := statewell.Get[string](ctx, client, key)
			return entry.Value, err
		},
	}, err
}

func connectEtcd(address string) (system, error) {
	client, err := etcd.New(etcd.Config{Endpoints: []string{address}})
	return system{
		set: func(ctx context.Context, key, value string) error {
			_, err := client.Put(ctx, namespace+"/"+key, value)
			return err
		},
		get: func(ctx context.Context, key string) (string, error) {
			found, err := client.Get(ctx, namespace+"/"+key)
			if err != nil || len(found.Kvs) == 0 {
				return "", err
			}
			return string(found.Kvs[0].Value), nil
		},
	}, err
}

// work makes calls on the keys whose number leaves the remainder own, and then checks the last that it wrote.
func work(target system, writes bool, own, goroutines, keys int, start, end time.Time) (took []time.Duration, err error) {
	ctx := context.Background()
	var key, value, found string
	for before := time.Now(); before.Before(end) && err == nil; {
		key = fmt.Sprintf("k%d", rand.IntN(keys/goroutines)*goroutines+own)
		if writes {
			value = fmt.Sprintf("%s:%d:%s", key, rand.Int(), strings.Repeat("x", valueBytes))[:valueBytes]
			err = target.set(ctx, key, value)
		} else if found, err = target.get(ctx, key); err == nil && !strings.HasPrefix(found, key+":") {
			err = errors.New("a read gave another key's value")
		}
		after := time.Now()
		if after.After(start) && after.Before(end) {
			took = append(took, after.Sub(before))
		}
		before = after
	}
	if writes && err == nil {
		if found, err = target.get(ctx, key); err == nil && found != value {
			err = errors.New("a write was lost")
		}
	}
	return took, err
}

func main() {
	name := flag.String("system", "statewell", "statewell or etcd")
	address := flag.String("address", "", "HOST:PORT")
	writes := flag.Bool("writes", false, "write, rather than read")
	goroutines := flag.Int("goroutines", 256, "how many call at once")
	keys := flag.Int("keys", 10000, "how many keys there are")
	duration := flag.Duration("duration", time.Second, "how long to measure")
	flag.Parse()

	connect := connectStatewell
	if *name == "etcd" {
		connect = connectEtcd
	}
	target, err := connect(*address)
	if err != nil {
		log.Fatal(err)
	}

	start := time.Now().Add(warmUp)
	results := make([][]time.Duration, *goroutines)
	var group sync.WaitGroup
	for own := range *goroutines {
		group.Go(func() {
			took, err := work(target, *writes, own, *goroutines, *keys, start, start.Add(*duration))
			if err != nil {
				log.Fatal(err)
			}
			results[own] = took
		})
	}
	group.Wait()

	out := bufio.NewWriter(os.Stdout)
	for _, took := range results {
		for _, each := range took {
			fmt.Fprintln(out, each.Microseconds())
		}
	}
	if err := out.Flush(); err != nil {
		log.Fatal(err)
	}
}
