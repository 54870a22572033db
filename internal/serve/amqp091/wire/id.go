package wire

import "fmt"

// ID names a method: its class in the upper half, its number in the lower.
type ID uint32

// String returns the class and the number.
func (id ID) String() string { return fmt.Sprintf("{%d,%d}", id>>16, id&0xFFFF) }

// The methods.
const (
	ConnectionStart          ID = 10<<16 | 10
	ConnectionStartOK        ID = 10<<16 | 11
	ConnectionSecure         ID = 10<<16 | 20
	ConnectionSecureOK       ID = 10<<16 | 21
	ConnectionTune           ID = 10<<16 | 30
	ConnectionTuneOK         ID = 10<<16 | 31
	ConnectionOpen           ID = 10<<16 | 40
	ConnectionOpenOK         ID = 10<<16 | 41
	ConnectionClose          ID = 10<<16 | 50
	ConnectionCloseOK        ID = 10<<16 | 51
	ConnectionBlocked        ID = 10<<16 | 60
	ConnectionUnblocked      ID = 10<<16 | 61
	ConnectionUpdateSecret   ID = 10<<16 | 70
	ConnectionUpdateSecretOK ID = 10<<16 | 71

	ChannelOpen    ID = 20<<16 | 10
	ChannelOpenOK  ID = 20<<16 | 11
	ChannelFlow    ID = 20<<16 | 20
	ChannelFlowOK  ID = 20<<16 | 21
	ChannelClose   ID = 20<<16 | 40
	ChannelCloseOK ID = 20<<16 | 41

	AccessRequest   ID = 30<<16 | 10
	AccessRequestOK ID = 30<<16 | 11

	ExchangeDeclare   ID = 40<<16 | 10
	ExchangeDeclareOK ID = 40<<16 | 11
	ExchangeDelete    ID = 40<<16 | 20
	ExchangeDeleteOK  ID = 40<<16 | 21
	ExchangeBind      ID = 40<<16 | 30
	ExchangeBindOK    ID = 40<<16 | 31
	ExchangeUnbind    ID = 40<<16 | 40
	ExchangeUnbindOK  ID = 40<<16 | 51

	QueueDeclare   ID = 50<<16 | 10
	QueueDeclareOK ID = 50<<16 | 11
	QueueBind      ID = 50<<16 | 20
	QueueBindOK    ID = 50<<16 | 21
	QueuePurge     ID = 50<<16 | 30
	QueuePurgeOK   ID = 50<<16 | 31
	QueueDelete    ID = 50<<16 | 40
	QueueDeleteOK  ID = 50<<16 | 41
	QueueUnbind    ID = 50<<16 | 50
	QueueUnbindOK  ID = 50<<16 | 51

	BasicQos          ID = 60<<16 | 10
	BasicQosOK        ID = 60<<16 | 11
	BasicConsume      ID = 60<<16 | 20
	BasicConsumeOK    ID = 60<<16 | 21
	BasicCancel       ID = 60<<16 | 30
	BasicCancelOK     ID = 60<<16 | 31
	BasicPublish      ID = 60<<16 | 40
	BasicReturn       ID = 60<<16 | 50
	BasicDeliver      ID = 60<<16 | 60
	BasicGet          ID = 60<<16 | 70
	BasicGetOK        ID = 60<<16 | 71
	BasicGetEmpty     ID = 60<<16 | 72
	BasicAck          ID = 60<<16 | 80
	BasicReject       ID = 60<<16 | 90
	BasicRecoverAsync ID = 60<<16 | 100
	BasicRecover      ID = 60<<16 | 110
	BasicRecoverOK    ID = 60<<16 | 111
	BasicNack         ID = 60<<16 | 120

	ConfirmSelect   ID = 85<<16 | 10
	ConfirmSelectOK ID = 85<<16 | 11

	TxSelect     ID = 90<<16 | 10
	TxSelectOK   ID = 90<<16 | 11
	TxCommit     ID = 90<<16 | 20
	TxCommitOK   ID = 90<<16 | 21
	TxRollback   ID = 90<<16 | 30
	TxRollbackOK ID = 90<<16 | 31
)
