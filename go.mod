module github.com/rabbitsim/rabbitsim

go 1.25

// An npm package of the browser tests has Go files of its own.
ignore node_modules

require (
	github.com/benbjohnson/clock v1.3.5
	github.com/rabbitmq/amqp091-go v1.10.0
	github.com/rivo/uniseg v0.4.4
	github.com/spf13/cobra v1.5.0
	github.com/spf13/pflag v1.0.5
	github.com/stretchr/testify v1.9.0
	go.uber.org/goleak v1.3.0
	golang.org/x/term v0.1.0
	golang.org/x/text v0.3.8
	pgregory.net/rapid v1.3.0
)

require (
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/inconshreveable/mousetrap v1.0.0 // indirect
	github.com/kr/text v0.2.0 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	golang.org/x/sys v0.0.0-20220722155257-8c9f86f7a55f // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)
