// Package model is a second, independent account of how RabbitMQ 4.2 treats
// messages, against which the simulator is tested.
//
// It was written from RabbitMQ's source and from recordings of the real broker,
// not from the simulator, and it imports only the standard library. It keeps
// everything in slices and recomputes every total by scanning, so that it is
// slow and easy to check by eye. It trusts its caller to pass valid arguments.
//
// Where RabbitMQ leaves an order open, the model makes the simulator's choice.
package model
