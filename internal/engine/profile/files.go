package profile

// Files is how a version departs from 4.2 in reading its configuration and its definitions.
type Files struct {
	// NoMark refuses a file that begins with a UTF-8 byte-order mark.
	NoMark bool
	// NoTripleQuotes refuses a value between ''' and ''' in rabbitmq.conf.
	NoTripleQuotes bool
	// BootsWithoutBackend boots even if none of the backends that log users in is there.
	BootsWithoutBackend bool
	// ExchangeNeedsDurable refuses to import an exchange unless "durable" is true or false.
	ExchangeNeedsDurable bool
	// AnyDefaultQueueType imports a vhost whose default queue type is no type.
	AnyDefaultQueueType bool
	// AnyExchangeName imports a topic permission whose "exchange" is any value at all.
	AnyExchangeName bool
	// TopicNeedsKey refuses to import a binding from a topic exchange with no "routing_key".
	TopicNeedsKey bool
}
