package sim_test

import (
	"fmt"
	"strings"
)

const (
	asQuorum     = " x-queue-type=quorum"
	intoDead     = ` x-dead-letter-exchange="" x-dead-letter-routing-key=dead`
	straightBack = `x-dead-letter-exchange="" x-dead-letter-routing-key=a`
	delayed      = "plugins rabbitmq_delayed_message_exchange;"
	delaying     = delayed + "exchange x x-delayed-message x-delayed-type=direct; queue q; bind q x k"
	inHand       = `exchange x topic; exchange y fanout; queue a; queue b; queue c; bind a x *; bind b x #; bind b y ""; bind c y ""; publish k m exchange=x; get a;`
	holding      = "queue w x-queue-type=quorum x-message-ttl=1 x-overflow=reject-publish x-dead-letter-strategy=at-least-once x-dead-letter-exchange=d"
	twoLetters   = "queue a x-dead-letter-exchange=d x-dead-letter-routing-key=a; queue b x-dead-letter-exchange=d x-dead-letter-routing-key=b; queue a2; queue b2;"
	retry        = `exchange x fanout; exchange back fanout; queue a x-dead-letter-exchange="" x-dead-letter-routing-key=w; queue b; queue log;
			bind a x ""; bind b x ""; bind a back ""; bind log back ""; queue w x-message-ttl=1 @; publish k m exchange=x; get a; reject; advance 1s`
)

const aStream = "queue s x-queue-type=stream; prefetch 5;"

var requeues = "publish q m;" + strings.Repeat("get q; nack requeue=true;", 25)

// selfFeeding declares queues that all dead-letter at once into all of them.
func selfFeeding(queues int) (steps string) {
	for i := range queues {
		steps += fmt.Sprintf("queue %d x-max-length=0 x-dead-letter-exchange=x; bind %[1]d x \"\";", i)
	}
	return steps
}

// sound is the fix that a warning states, and then any look-alikes.
type sound []string

// The steps of a case have a gap, @, for the mistake and for what is sound.
var warningCases = []struct {
	code, says, steps, mistake string
	sound                      sound
}{
	{"unknown-argument", `nearest known one is "x-max-length"`, "queue q @=1", "x-max-lengtg", sound{"x-max-length", "x-max-length-bytes"}},
	{"unknown-argument", `exchange "x"`, "exchange x direct @=amq.fanout", "x-alternate-exchange", sound{"alternate-exchange"}},
	{"no-effect", "ignored it since 3.12", "queue q @", "x-queue-mode=lazy", sound{""}},
	{"no-effect", `the alternate exchange "typo"`, "exchange x direct alternate-exchange=@", "typo", sound{"amq.fanout"}},
	{"no-effect", "not an integer", "queue q x-consumer-timeout=@", `"9000"`, sound{"9000"}},
	{"no-effect", "a classic queue does not read it", "queue q x-stream-filter-size-bytes=32 x-queue-type=@", "classic", sound{"stream"}},
	{"no-effect", "no length limit", "queue q x-overflow=reject-publish @", "", sound{"x-max-length=1", "x-max-length-bytes=9"}},
	{"no-effect", "it only nacks", "queue dead; queue q x-max-length=1 x-overflow=reject-publish-dlx@", "", sound{intoDead}},
	{"no-effect", "needs reject-publish", "queue dead; queue q x-dead-letter-strategy=at-least-once @" + asQuorum + intoDead, "", sound{"x-overflow=reject-publish"}},
	{"no-effect", "no dead-letter exchange", "queue q; policy p ^q$ dead-letter-routing-key=q @", "", sound{`dead-letter-exchange=""`}},
	{"quorum-reject-publish-dlx", "drops its head", "queue dead; queue q x-max-length=1 x-overflow=reject-publish-dlx@" + intoDead, asQuorum, sound{"", " x-queue-type=classic"}},
	{"unseen-refusal", "the publisher is not told", "queue q x-max-length=1 x-overflow=reject-publish" + asQuorum + "; publish q a b; c: @", "tx-select; c: publish q c; c: tx-commit", sound{"publish q c", "tx-select; c: publish q c; c: tx-rollback"}},
	{"policy-conflict", "gives 9: the argument wins", "queue q x-max-length=5; policy p q max-length=@", "9", sound{"5", "5 apply-to=quorum_queues"}},
	{"policy-conflict", "gives 2: the policy wins", "policy p q max-length=@; queue q x-max-length=5", "2", sound{"5"}},
	{"policy-conflict", "the operator policy wins", "queue q x-max-length=5; operator-policy p q max-length=@", "2", sound{"9"}},
	{"policy-conflict", "the argument wins", "queue q x-max-length=5 x-overflow=drop-head; operator-policy p q overflow=@", "reject-publish", sound{"drop-head"}},
	{"policy-skipped", `never applies, though it matches queue "q": a classic queue does not support its key "max-age"`, "queue q; policy p q max-length=1 @", "max-age=7D", sound{"", "max-age=7D apply-to=streams"}},
	{"policy-skipped", `does not apply to queue "s"`, "queue q; queue s x-queue-type=stream; policy p . max-length=1; @", "queues", sound{"policy logs ^s max-age=1D priority=1"}},
	{"policy-hidden", `policy "low" never applies`, "queue q; policy low @ max-length=1; policy high q max-length=2 priority=1", "q", sound{"^other"}},
	{"policy-hidden", `"q" goes without expires`, "queue q; queue r; policy all . expires=9000; policy one q max-length=2 priority=1 @", "", sound{"expires=5000", "expires=9000"}},
	{"policy-tie", `policy "a" matches too, at the same priority 0`, "queue q; queue r; policy a q max-length=1 priority=@; policy b . max-length=2", "0", sound{"1", "0 apply-to=streams"}},
	{"policy-tie", `a queue named "billing.probe"`, `policy a ".*probe.*" max-length=1; policy b @ max-length=2`, "^billing", sound{`"^billing\\.(?!.*probe)"`}},
	{"policy-tie", `a queue named "orders"`, "policy a @ max-length=1; policy b ^orders max-length=2", `"^[a-z]{2,}"`, sound{"users"}},
	{"dead-letter-exchange-missing", "does not exist (x-dead-letter-exchange=dxl)", "queue dead; exchange dlx fanout; bind dead dlx k; queue q x-dead-letter-exchange=@", "dxl", sound{"dlx", `""`}},
	{"dead-letter-exchange-missing", `message "a"`, "queue dead; queue q x-max-length=0 x-dead-letter-exchange=dlx; @; exchange dlx fanout; bind dead dlx k; publish q b", "publish q a", sound{"queues"}},
	{"dead-letter-unroutable", "nothing is bound", "queue dead; queue q x-dead-letter-exchange=amq.direct; @", "queues", sound{"bind dead amq.direct q"}},
	{"dead-letter-unroutable", `the key "dead" reaches no queue`, "queue @; queue q" + intoDead, "gone", sound{"dead"}},
	{"dead-letter-unroutable", `the key "paid"`, "queue dead; queue q x-dead-letter-exchange=amq.topic; bind q amq.direct paid; bind dead amq.topic @", "q", sound{"*", "paid"}},
	{"dead-letter-unroutable", "no binding matches its headers", "queue dead; queue q x-max-length=0 x-dead-letter-exchange=amq.match; bind dead amq.match k n=1; publish q a header.n=@", "2", sound{"1"}},
	{"dead-letter-refused", `message "b": refused by "dead"`, "queue dead x-overflow=reject-publish x-max-length=@; queue q x-max-length=0" + intoDead + "; publish q a b", "1", sound{"2", "9 x-max-priority=1"}},
	{"dead-letter-cycle", `comes back to it from "q"`, `queue dead x-message-ttl=5 x-dead-letter-exchange="" x-dead-letter-routing-key=q; queue q @` + intoDead, "x-message-ttl=5", sound{"", "x-max-priority=5"}},
	{"dead-letter-cycle", `not let back into "q"`, `queue dead x-message-ttl=5 x-dead-letter-exchange="" x-dead-letter-routing-key=q; queue q` + intoDead + "; publish q a expiration=9; @; advance 1s", "queues", sound{"get q; reject"}},
	{"default-delivery-limit", "x-delivery-limit=20, the default", "queue q @" + asQuorum + "; publish q a; consume w q" + strings.Repeat("; nack requeue=true", 21), "", sound{"x-delivery-limit=20", "x-delivery-limit=30"}},
	{"queue-expired-with-messages", "with 2 messages in it", "queue q x-expires=1000; publish q a b; @; advance 1s", "queues", sound{"purge q", "consume c q"}},
	{"ttl-behind-longer", "waits behind", "queue q x-max-priority=5; publish q a expiration=500 priority=1; publish q b priority=5 expiration=@", "501", sound{"500"}},
	{"ttl-behind-longer", "waits behind", "queue q" + asQuorum + "; publish q a expiration=500; publish q b priority=5 expiration=@", "501", sound{"500"}},
	{"ttl-behind-longer", "waits behind one that lives longer", "queue q; publish q a expiration=500; publish q b expiration=@", "499", sound{"500", "501"}},
	{"unknown-argument", `is "x-message-ttl"`, "queue q @=5", "x-ttl", sound{"x-message-ttl"}},
	{"unknown-argument", "with an x-dead-letter-exchange", "queue d; queue q @", "x-dlq=d", sound{`x-dead-letter-routing-key=d x-dead-letter-exchange=""`}},
	{"unknown-argument", "of no use on this queue", "queue q x-queue-type=quorum @", "x-priority=5", sound{""}},
	{"no-effect", "until it is replaced", "queue q x-max-length=1 @", "x-queue-mode=lazy", sound{""}},
	{"unknown-argument", `nearest known one is "x-stream-offset"`, aStream + "consume c s @=first", "x-stream-ofset", sound{"x-stream-offset"}},
	{"unknown-argument", `a consumer of queue "q" has the argument "x-priorty"`, "queue q; consume c q @=5", "x-priorty", sound{"x-priority", "x-cancel-on-ha-failover"}},
	{"unknown-argument", "belongs in the queue's declare", "queue q; consume c q @", "x-single-active-consumer=true", sound{""}},
	{"unknown-argument", "belongs in the queue's declare", "profile @; queue q" + asQuorum + "; consume c q x-consumer-timeout=9000", "4.2", sound{"4.3"}},
	{"unknown-argument", "looks like x-stream-offset, which belongs on the consumer", "queue q @", "x-stream-ofset=first", sound{""}},
	{"unknown-argument", "belongs in the exchange's declare", "queue q @", "x-alternate-exchange=amq.fanout", sound{""}},
	{"unknown-argument", `exchange "x" has the argument "x-message-ttl", which does nothing there`, "exchange x direct @=5", "x-message-ttl", sound{"ttl", "type"}},
	{"unknown-argument", `the binding of queue "q" to "amq.direct"`, "queue q @; bind q amq.direct k x-max-length=5 x-ours=1", "", sound{"x-max-length=5"}},
	{"unknown-argument", `nearest known one is "x-queue-type"`, "queue q @=quorum x-delivery-limit=1", "x-queue-typ", sound{"x-queue-type"}},
	{"value-refused", "must be drop-head, reject-publish or reject-publish-dlx", "queue q x-max-length=1 x-overflow=@", "reject-publsh", sound{"reject-publish", "drop-head"}},
	{"value-refused", "must be classic, quorum or stream", "queue q x-queue-type=@", "qourum", sound{"quorum"}},
	{"value-refused", "must be first, last, next", aStream + "consume c s x-stream-offset=@", "beginning", sound{"first"}},
	{"value-refused", "the type must be direct", "exchange x @", "topc", sound{"topic"}},
	{"stream-header", `drops the header "tags"`, aStream + "publish s m header.@", "tags=[a,b]", sound{"x-tags=[a,b]", "tags=a", "CC=[a]", "BCC=[a]"}},
	{"stream-header", `drops the header "tags"`, aStream + `queue q x-max-length=0 x-dead-letter-exchange="" x-dead-letter-routing-key=s; publish q m header.@`, "tags=[a,b]", sound{"tags=a"}},
	{"stream-header", "with 541", aStream + "publish s m header.x-sum={net=@}", "decimal(1.5)", sound{"1.5"}},
	{"stream-header", "crashes the queue", aStream + `queue q x-max-length=0 x-dead-letter-exchange="" x-dead-letter-routing-key=s; publish q m header.sum=@`, "decimal(1.5)", sound{"1.5"}},
	{"stream-requeue", "acts as an ack", aStream + "consume c s; publish s m; @", "reject requeue=true", sound{"ack", "reject requeue=false"}},
	{"stream-offset-ahead", "the next message gets 2", aStream + "publish s a; consume c s x-stream-offset=@; publish s b", "3", sound{"1", "2", "next"}},
	{"stream-limit-small", `from policy "p"`, "queue s x-queue-type=stream @; policy p s max-length-bytes=1000000", "", sound{"x-stream-max-segment-size-bytes=100000", "x-stream-max-segment-size-bytes=1000000"}},
	{"ttl-behind-longer", "its priority puts it first", "queue q x-max-priority=5; publish q a @; publish q b priority=5 expiration=500", "expiration=501", sound{"expiration=500", "expiration=9; get q"}},
	{"urgent-dropped", `message "b" with priority 9`, "queue q x-max-length=1" + asQuorum + "; publish q a priority=@; publish q b priority=9", "1", sound{"5", "9"}},
	{"urgent-dropped", `message "a" with priority 2`, "queue q x-max-length=1 @; publish q a priority=2; publish q b", "x-max-priority=5", sound{"x-max-priority=5 x-overflow=reject-publish"}},
	{"priority-ignored", "has no prefetch", "queue q" + asQuorum + "; @; consume c q; publish q a b; publish q c priority=9", "queues", sound{"prefetch 1", "prefetch 5"}},
	{"priority-ignored", "has auto-ack", "queue q @; consume c q auto-ack=true; publish q a b; publish q c priority=9", "x-max-priority=9", sound{""}},
	{"priority-ignored", "does not displace", "queue q x-single-active-consumer=true @; consume a q; b: consume b q x-priority=5", "", sound{asQuorum}},
	{"handover-reorders", "still held 1 earlier message", "queue q x-single-active-consumer=true" + asQuorum + "; prefetch 1; consume a q; b: consume b q; publish q m; @; publish q n",
		"cancel a", sound{"ack; cancel a", "close-channel", "b: cancel b"}},
	{"prefetch-too-late", "keeps its prefetch of 1", "queue q; prefetch 1; consume c q; @", "prefetch 9", sound{"prefetch 1", "prefetch 9; cancel c; consume d q", "prefetch 9; consume d q"}},
	{"publisher-still-blocked", "since its policy changed", "queue q x-max-length=1" + asQuorum + "; policy p q overflow=reject-publish; publish q a b; @; publish q c", "delete-policy p", sound{"delete-policy p; close-channel", "queues", "drain q; delete-policy p"}},
	{"reply-to-channel", `that is channel 1 of "a"`, "queue q; a: consume r amq.rabbitmq.reply-to auto-ack=true; @: publish q m reply-to=amq.rabbitmq.reply-to", "b", sound{"a", "b: consume r amq.rabbitmq.reply-to auto-ack=true; b"}},
	{"exchange-gone", "its last binding is gone", "exchange x fanout @; queue q; bind q x k; unbind q x k; bind q x k", "auto-delete=true", sound{"", "auto-delete=true; queue r; bind r x k"}},
	{"exchange-gone", "it was not durable", "profile @; exchange x fanout durable=false; disconnect; restart; publish k m exchange=x", "4.1", sound{"4.2"}},
	{"binding-lost", "it is exclusive", "queue other; bind other amq.topic #; a: queue q exclusive=true; a: bind q amq.topic k.*; a: disconnect; a: queue q exclusive=true; @",
		"publish k.1 m exchange=amq.topic", sound{"publish other m exchange=amq.topic", "publish k.1 m exchange=amq.topic; a: bind q amq.topic k.*"}},
	{"binding-lost", `exchange "x" was deleted`, "profile @; queue q; exchange x direct durable=false; bind q x k; disconnect; restart; exchange x direct durable=false; publish k m exchange=x", "3.13", sound{"4.2"}},
	{"binding-header-ignored", "matches every message", `exchange x headers; queue q; bind q x "" @`, "x-region=n", sound{"x-match=all-with-x x-region=n", "x-match=all region=n"}},
	{"binding-header-ignored", "matches no message", `exchange x headers; exchange y fanout; bind-exchange y x "" x-region=n x-match=@`, "any", sound{"any-with-x"}},
	{"wildcard-on-direct", `"order.#"`, "queue q; exchange x @", "direct; bind q x order.#", sound{"topic; bind q x order.#", "direct; bind q x C#"}},
	{"fanout-ignores-keys", `both queue "a2" and queue "b2"`, twoLetters + "exchange d @", "fanout; bind a2 d a; bind b2 d b",
		sound{"direct; bind a2 d a; bind b2 d b", "fanout; bind a2 d a2; bind b2 d b2", "fanout; bind a2 d a; bind a2 d b"}},
	{"fanout-ignores-keys", `"e" is a fanout`, twoLetters + `exchange d topic; exchange e @; bind-exchange e d #; bind a2 e a; bind b2 e b`, "fanout", sound{"direct"}},
	{"dead-letter-queue-unfed", `queue "b" has that key`, "exchange x direct; exchange d direct; queue a; queue b; queue a2; queue b2; bind a x a; bind b x b; bind a2 d a; policy p @",
		"^a$ dead-letter-exchange=d; bind b2 d b", sound{"^[ab]$ dead-letter-exchange=d; bind b2 d b", "^a$ dead-letter-exchange=d; bind b2 d other", "^a$ dead-letter-exchange=d; bind b d b"}},
	{"expires-before-ttl", `from policy "p"`, `queue d; queue q x-message-ttl=5000 x-dead-letter-exchange="" x-dead-letter-routing-key=d; policy p ^q$ expires=@`, "1000", sound{"9000", "1000; consume c q"}},
	{"dead-letter-held", "40 dead letters", `exchange d topic; exchange in fanout; queue q; bind q d @;` + holding + `; bind w in ""; publish k m{1..40} exchange=in; advance 10m`, "other", sound{"k"}},
	{"priority-ignored", "no x-max-priority", "queue q @", "; publish q a; publish q b priority=9",
		sound{"x-max-priority=9; publish q a; publish q b priority=9", "; publish q a b priority=5", "; publish q a priority=9; publish q b"}},
	{"priority-ignored", "x-max-priority=3", "queue q x-max-priority=@; publish q a priority=4; publish q b priority=9", "3", sound{"9"}},
	{"priority-ignored", "two levels", "queue q x-queue-type=quorum; publish q a; publish q b priority=@", "3", sound{"5"}},
	{"priority-ignored", "quorum queue ignores", "profile @; queue q x-queue-type=quorum; publish q a; publish q b priority=9", "3.13", sound{"4.3"}},
	{"prefetch-too-late", "2 messages beyond", "queue q; queue r; publish q a b c; @", "consume c q; prefetch 1",
		sound{"prefetch 1; consume c q", "consume c q; prefetch 1; consume d r", "consume c q; prefetch 3"}},
	{"prefetch-too-late", "2 messages beyond", "queue q; @; publish q a b c", "consume c q; prefetch 1", sound{"consume c q; prefetch 1 global=true"}},
	{"requeue-unlimited", "25 times", "queue q; @", requeues, sound{requeues + "get q; reject", "publish q m{1..30}; consume c q; recover"}},
	{"requeue-unlimited", "set a delivery limit", "queue q x-queue-type=quorum x-delivery-limit=@;" + requeues, "-1", sound{"30"}},
	{"requeue-unlimited", "basic.reject", "profile 4.3; queue q x-queue-type=quorum; @", requeues, sound{"publish q m; get q; reject requeue=true"}},
	{"retry-reaches-others", `feeds "b" too`, retry, "x-dead-letter-exchange=x", sound{straightBack, "x-dead-letter-exchange=back"}},
	{"binding-near-miss", `the text "2" in the message and the number 2`, `exchange x headers; queue q; bind q x "" v=2; publish "" m exchange=x header.v=@`, `"2"`, sound{"2", "3"}},
	{"binding-near-miss", `named "V"`, `exchange x headers; queue q; bind q x "" v=2; publish "" m exchange=x header.@=2`, "V", sound{"v", "w"}},
	{"binding-near-miss", "letter case", "exchange x topic; queue q; bind q x order.#; publish @ m exchange=x", "Order.new", sound{"order.new", "user.new"}},
	{"binding-near-miss", "its dots", "exchange x direct; queue q; bind q x order.new; publish @ m exchange=x", "order_new", sound{"order.new", "order.old"}},
	{"binding-near-miss", "a dot too few", "exchange x topic; queue q; bind q x @; publish order.new m exchange=x", "order#", sound{"order.#", "order.*.eu"}},
	{"scenario-text", "U+3000", "queue q; publish q @", "a\u3000b", sound{"a b", "\"a\u3000b\""}},
	{"scenario-text", "looks like JSON", "queue q; publish q @", `{"id": 1}`, sound{`"{\"id\": 1}"`, `{"id":1} {"id":2}`, "m{1..2} n"}},

	// Through policies, other exchanges and alternates.
	{"unknown-argument", `write "x-match"`, `queue q; bind q amq.match "" a=1 @`, "x_match=any", sound{"x-match=any", "batch=all"}},
	{"no-effect", "a whole word", "queue q; bind q amq.topic @", "order*", sound{"order.*", "C#"}},
	{"no-effect", "names headers", "queue q; bind q @ k x-match=all a=1", "amq.direct", sound{"amq.match"}},
	{"wildcard-on-direct", `bound to "x"`, "exchange d direct; queue dead; bind dead d #; queue q x-dead-letter-exchange=d x-dead-letter-routing-key=#; exchange x @; bind q x #", "direct", sound{"topic"}},
	{"dead-letter-unroutable", "leads to no queue", `queue dead; exchange d fanout; bind-exchange amq.fanout d ""; queue q x-dead-letter-exchange=d; @`, "", sound{`bind dead amq.fanout ""`}},
	{"dead-letter-unroutable", "nothing is bound", `queue dead; exchange d direct alternate-exchange=amq.fanout; queue q x-dead-letter-exchange=d; @`, "", sound{`bind dead amq.fanout ""`}},
	{"dead-letter-unroutable", "letter case", "queue dead; bind dead amq.direct @; queue q x-dead-letter-exchange=amq.direct x-dead-letter-routing-key=k", "K", sound{"k"}},
	{"fanout-ignores-keys", `"e" is a fanout`, twoLetters + "exchange e @; exchange d direct alternate-exchange=e; bind a2 e a; bind b2 e b", "fanout", sound{"direct", "fanout; bind a2 e b; bind b2 e a"}},
	{"fanout-ignores-keys", "make it a topic exchange", "queue a; queue b; exchange x @", "fanout; bind a x a.*; bind b x b.*", sound{"topic; bind a x a.*; bind b x b.*", "fanout; bind a x #; bind b x a.*"}},
	{"dead-letter-queue-unfed", `exchange "d" and the dead-letter routing key "b.dead"`, "exchange d topic; queue a x-dead-letter-exchange=d; queue a2; queue b2; bind a2 d a.#; bind b2 d b.#; queue b @; bind a amq.topic a.#; bind b amq.topic b.#",
		"", sound{"x-dead-letter-exchange=d x-dead-letter-routing-key=b.dead", "; bind a amq.topic *.eu", "x-queue-type=stream"}},
	{"dead-letter-queue-unfed", `to "b.dlq", as one does to "a.dlq"`, "exchange a.dlx fanout; exchange b.dlx fanout; queue a.dlq; queue b.dlq; bind a.dlq a.dlx k; bind b.dlq b.dlx k; queue b; queue a @",
		"x-dead-letter-exchange=a.dlx", sound{"x-dead-letter-exchange=a.dlx; policy p ^b$ dead-letter-exchange=b.dlx", "", "x-dead-letter-exchange=b.dlx"}},
	{"dead-letter-queue-unfed", `"" and the dead-letter routing key "dead.b"`, `queue dead.a; queue dead.b; queue a x-dead-letter-exchange="" x-dead-letter-routing-key=dead.a; queue @`,
		"b", sound{`b x-dead-letter-exchange="" x-dead-letter-routing-key=dead.b`, "c"}},
	{"dead-letter-queue-unfed", `queue "tap" has that key`, `exchange e direct; exchange d fanout; bind-exchange e d ""; bind-exchange e amq.fanout ""; queue a x-dead-letter-exchange=d; queue tap; queue a2; queue b2;
		bind a amq.direct a; bind tap amq.direct b; bind a2 e a; bind b2 e b; @`, "", sound{"policy p tap dead-letter-exchange=e", "queue b x-dead-letter-exchange=amq.fanout; bind b amq.direct b"}},
	{"dead-letter-held", `1 dead letter with no route, first "m" for "d" with key "w"`, "exchange d topic; queue q; bind q d k;" + holding + "; publish w m; advance 1s; @; advance 10m", "", sound{"bind q d w", "bind q d #"}},
	{"binding-near-miss", `the alternate of exchange "x"`, `queue q; queue rest; bind rest amq.fanout ""; exchange x headers alternate-exchange=amq.fanout; bind q x "" v=2; publish "" m exchange=x header.v=@`, "2.0", sound{"2", "3"}},
	{"binding-near-miss", `lost in exchange "amq.topic"`, `queue q; bind q amq.direct other; bind q amq.topic a; bind-exchange amq.direct amq.fanout ""; bind-exchange amq.topic amq.fanout ""; publish @ m exchange=amq.fanout`, "A", sound{"a", "b"}},
	{"priority-ignored", "3 messages waited", "queue q @; publish q a; publish q b c d priority=9", "", sound{"x-max-priority=9", "; consume w q"}},
	{"priority-ignored", `in queue "w"`, `queue dead x-max-priority=9; queue w @; publish w a; publish w b priority=9`, intoDead, sound{"x-max-priority=9", "x-message-ttl=1000" + intoDead}},
	{"priority-ignored", "a stream queue ignores", `queue s x-queue-type=stream; bind s amq.fanout ""; @; publish k a exchange=amq.fanout; publish k b exchange=amq.fanout priority=9`, "",
		sound{"delete-queue s", `queue q x-max-priority=9; bind q amq.fanout ""`}},
	{"requeue-unlimited", "25 times", "queue q; publish q m;" + strings.Repeat("get q; close-channel;", 25) + "@", "", sound{"get q; reject", "get q; ack"}},
	{"retry-reaches-others", "a retry queue of its own", `queue b; queue w x-message-ttl=1 ` + straightBack + `; queue a @; bind a amq.fanout ""; bind b amq.fanout ""; publish k m exchange=amq.fanout; get a; reject; advance 1s`,
		"x-dead-letter-exchange=amq.fanout", sound{`x-dead-letter-exchange="" x-dead-letter-routing-key=w`, `x-dead-letter-exchange="" x-dead-letter-routing-key=b`}},

	// Retries by republishing.
	{"retry-reaches-others", `a consumer of queue "a" publishes its delivery again to "x", which feeds "b" too`, inHand + "@; ack", "republish k m exchange=x", sound{
		"republish a m", "republish next m exchange=x", "republish k m exchange=y", "publish k m exchange=x", "other: publish k m exchange=x", "publish k n exchange=x"}},
	{"retry-reaches-others", "1 message that had failed", inHand + "ack; publish k n exchange=x; w: get a; w: @", "publish k n exchange=x", sound{"publish a n", "ack; w: publish k n exchange=x"}},
	{"retry-reaches-others", `first "m"`, inHand + "publish k m exchange=x @", "header.tries=1", sound{"", "message-id=another"}},
	{"retry-reaches-others", `queue "w" dead-letters to "x"`, inHand + "queue w x-message-ttl=1 @; republish w m; ack; advance 1s", "x-dead-letter-exchange=x x-dead-letter-routing-key=k",
		sound{straightBack, "x-dead-letter-exchange=x x-dead-letter-routing-key=next", "x-dead-letter-exchange=y"}},
	{"retry-reaches-others", `again to "later"`, delayed + inHand + `exchange later x-delayed-message x-delayed-type=fanout; @; publish k m exchange=later header.x-delay=5; ack; advance 1s`,
		`bind-exchange x later ""`, sound{`bind a later ""`, `bind-exchange y later ""`}},

	{"dead-letter-runaway", "multiplying", "exchange x fanout; @; publish 0 m", selfFeeding(12), sound{"queue dead; bind dead x k; queue 0 x-max-length=0 x-dead-letter-exchange=x", strings.ReplaceAll(selfFeeding(12), "x-max-length=0", "x-max-length=1")}},
	{"plugin-off", "rabbitmq_random_exchange", "@; exchange x x-random", "", sound{"plugins rabbitmq_random_exchange", "plugins rabbitmq_random_exchange rabbitmq_consistent_hash_exchange"}},
	{"hash-value-missing", `no header "user"`, "plugins rabbitmq_consistent_hash_exchange; queue q; exchange x x-consistent-hash @ m exchange=x", "hash-header=user; bind q x 1; publish k",
		sound{"hash-header=user; bind q x 1; publish k header.user=ann", "; bind q x 1; publish k"}},
	{"delay-ignored", "is not delayed", delaying + "; publish k m exchange=x @", "header.x-delay=true", sound{"header.x-delay=5", "header.x-delay=0", ""}},
	{"delayed-looks-unroutable", "is returned", delaying + "; publish k m exchange=x @", "header.x-delay=5 mandatory=true", sound{"header.x-delay=5", "mandatory=true"}},
	{"delayed-lost", "was lost", delaying + "; publish k m exchange=x header.x-delay=5; @; advance 1s", "unbind q x k", sound{"", "unbind q x k; bind q x k"}},
	{"delayed-topic", "routes nothing", delayed + "exchange x x-delayed-message x-delayed-type=@", "topic", sound{`fanout; bind-exchange amq.topic x ""`, "direct"}},

	{"not-simulated", "left out", `{"exchanges": [{"name": "d", "type": "@"}, {"name": "in", "type": "direct", "arguments": {"alternate-exchange": "d"}}],
		"queues": [{"name": "dead"}, {"name": "q", "arguments": {"x-dead-letter-exchange": "d"}}, {"name": "r", "arguments": {"x-dead-letter-exchange": "amq.fanout"}}],
		"bindings": [{"source": "d", "destination": "dead", "destination_type": "queue", "routing_key": "1"}, {"source": "amq.fanout", "destination": "d", "destination_type": "exchange"}]}`,
		"x-recent-history", sound{"fanout", "x-consistent-hash"}},
	{"not-simulated", "has no effect", `{"global_parameters": [{"name": "@", "value": "a"}]}`, "mqtt_default_vhosts", sound{"cluster_name"}},
	{"import-refused", "refuses the import", `{"policies": [{"name": "p", "pattern": "", "definition": {@"max-length": 1}}]}`, `"ha-mode": "all", `, sound{"", `"queue-leader-locator": "balanced", `}},
	{"binding-dangling", `"q" has expired`, `{"queues": [{"name": "q", "arguments": {"x-queue-type": "quorum"}}]} a minute later {"policies": [{"name": "p", "pattern": "", "definition": {"expires": @}}],
		"bindings": [{"source": "amq.direct", "destination": "q", "destination_type": "queue", "routing_key": ""}]}`, "1000", sound{"100000", "60001"}},

	{"access-refused", "its configure pattern", `{"users": [{"name": "u", "password": "p", "tags": []}], "permissions": [{"user": "u", "configure": "@", "write": "", "read": ""}]}`, "^orders", sound{"^(orders|q)", ".*"}},
	{"limit-reached", "max-connections of 0", `{"users": [{"name": "u", "password": "p", "tags": [], "limits": {"max-connections": @}}], "permissions": [{"user": "u", "configure": ".*", "write": "", "read": ""}]}`, "0", sound{"1", "-1"}},

	{"upgrade-refused", "is transient", "profile 4.2; queue q @", "durable=false", sound{"durable=true", "auto-delete=true"}},
	{"upgrade-setting", "consumer-timeout", "profile 4.2; queue q; policy p q max-length=1 @", "consumer-timeout=60000", sound{"", "message-ttl=60000"}},
	{"upgrade-policy", `under policy "p"`, "profile 3.13; queue s x-queue-type=stream; policy p s max-age=1D @", "ha-mode=all", sound{"", "max-length-bytes=1000"}},
	{"upgrade-behaviour", "only basic.reject", "profile 4.2; queue q @", asQuorum, sound{"", "x-queue-type=stream"}},

	{"auto-ack-cut", "auto-ack consumer", "@", "auto-ack, drop", sound{"ack, drop", "auto-ack, close"}},
	{"requeue-loop", "with no pause", "@", "requeue", sound{"reject", "requeue thrice"}},
	{"advance-gave-up", "Advance waited", "@", "hold, advance", sound{"hold, advance until", "auto-ack, advance"}},
	{"consumer-late", "too slow for the clock", "@", "advance, job", sound{"job, advance", "advance, other"}},

	{"memory-alarm", `queue "q" had 10 messages`, "queue q @; publish q m{1..10} size=100000", "", sound{"x-max-length=5", "; consume c q auto-ack=true", "x-max-length=9"}},
	{"unread-requests", "publishers are blocked", "@", "publish on", sound{"stop when blocked", "no alarm"}},
	{"option-ignored", "simtest.WithTCP", "@", "simtest", sound{"sim", "nil"}},
	{"clock-set-back", "set backwards", "@", "-1h, broker, -1ms", sound{"-1h, -1ms, broker", "broker, 1h, 0s"}},
}
