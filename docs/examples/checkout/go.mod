module github.com/rabbitsim/rabbitsim/docs/examples/checkout

go 1.25

require (
	github.com/mattn/go-sqlite3 v1.14.55
	github.com/rabbitmq/amqp091-go v1.17.0
	github.com/rabbitsim/rabbitsim v0.0.0
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/benbjohnson/clock v1.3.5 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/text v0.3.8 // indirect
)

replace github.com/rabbitsim/rabbitsim => ../../..
