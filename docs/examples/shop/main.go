// Shop is an example application: an ordinary amqp091-go producer and worker,
// with mistakes that can be switched on. None shows while the broker is healthy.
// Its tests have simtest.Explore find each.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
)

func main() {
	mistake := flag.String("mistake", "", "the mistake to make")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	s := &Shop{URL: os.Getenv("AMQP_URL"), Mistake: Mistake(*mistake), Charge: func(order string) { log.Println("charged", order) }}
	go s.Produce(ctx, flag.Args()...)
	s.Work(ctx)
}
