package explain

// The codes of the warnings. They never change.
const (
	CodeUnknownArgument    = "unknown-argument"
	CodeNoEffect           = "no-effect"
	CodeQuorumRejectDLX    = "quorum-reject-publish-dlx"
	CodeUnseenRefusal      = "unseen-refusal"
	CodePolicyConflict     = "policy-conflict"
	CodePolicySkipped      = "policy-skipped"
	CodePolicyHidden       = "policy-hidden"
	CodePolicyTie          = "policy-tie"
	CodeMissingDLX         = "dead-letter-exchange-missing"
	CodeUnroutableLetter   = "dead-letter-unroutable"
	CodeRefusedLetter      = "dead-letter-refused"
	CodeCycle              = "dead-letter-cycle"
	CodeRunaway            = "dead-letter-runaway"
	CodeDefaultLimit       = "default-delivery-limit"
	CodeExpiredWithContent = "queue-expired-with-messages"
	CodeBlockedTTL         = "ttl-behind-longer"
	CodeGaveUp             = "advance-gave-up"
	CodeLate               = "consumer-late"
	CodeClockSetBack       = "clock-set-back"
	CodeOptionIgnored      = "option-ignored"
	CodeAutoAckCut         = "auto-ack-cut"
	CodeRequeueLoop        = "requeue-loop"
	CodeNotSimulated       = "not-simulated"
	CodeDanglingBinding    = "binding-dangling"
	CodePluginOff          = "plugin-off"
	CodeNothingToHash      = "hash-value-missing"
	CodeDelayIgnored       = "delay-ignored"
	CodeDelayUnrouted      = "delayed-looks-unroutable"
	CodeDelayedLost        = "delayed-lost"
	CodeDelayedTopic       = "delayed-topic"
	CodeImportRefused      = "import-refused"
	CodeValueRefused       = "value-refused"
	CodeStreamHeader       = "stream-header"
	CodeStreamRequeue      = "stream-requeue"
	CodeStreamOffset       = "stream-offset-ahead"
	CodeStreamRetention    = "stream-limit-small"
	CodeHandover           = "handover-reorders"
	CodeBindingLost        = "binding-lost"
	CodeExchangeGone       = "exchange-gone"
	CodeReplyChannel       = "reply-to-channel"
	CodeUrgentDropped      = "urgent-dropped"
	CodeStillBlocked       = "publisher-still-blocked"
	CodeHeaderIgnored      = "binding-header-ignored"
	CodeWildcardOnDirect   = "wildcard-on-direct"
	CodeFanoutKeys         = "fanout-ignores-keys"
	CodeUnfed              = "dead-letter-queue-unfed"
	CodeExpiresFirst       = "expires-before-ttl"
	CodeNearMiss           = "binding-near-miss"
	CodeHeldLetter         = "dead-letter-held"
	CodePriorityIgnored    = "priority-ignored"
	CodePrefetchLate       = "prefetch-too-late"
	CodeRequeueUnlimited   = "requeue-unlimited"
	CodeRetrySpread        = "retry-reaches-others"
	CodeScenarioText       = "scenario-text"
	CodeUpgradeRefused     = "upgrade-refused"
	CodeUpgradeSetting     = "upgrade-setting"
	CodeUpgradePolicy      = "upgrade-policy"
	CodeUpgradeBehaviour   = "upgrade-behaviour"
	CodeMemoryAlarm        = "memory-alarm"
	CodeUnreadRequests     = "unread-requests"
	CodeAccessRefused      = "access-refused"
	CodeLimitReached       = "limit-reached"
)

// Codes has them all.
var Codes = []string{
	CodeUnknownArgument, CodeNoEffect, CodeQuorumRejectDLX, CodeUnseenRefusal, CodePolicyConflict, CodePolicySkipped,
	CodePolicyHidden, CodePolicyTie, CodeMissingDLX, CodeUnroutableLetter, CodeRefusedLetter, CodeCycle, CodeRunaway,
	CodeDefaultLimit, CodeExpiredWithContent, CodeBlockedTTL, CodeGaveUp, CodeLate, CodeClockSetBack, CodeAutoAckCut, CodeRequeueLoop,
	CodeNotSimulated, CodeDanglingBinding, CodePluginOff, CodeNothingToHash, CodeDelayIgnored, CodeDelayUnrouted, CodeDelayedLost,
	CodeDelayedTopic, CodeImportRefused, CodeHeaderIgnored, CodeWildcardOnDirect, CodeFanoutKeys, CodeUnfed, CodeExpiresFirst,
	CodeValueRefused, CodeStreamHeader, CodeStreamRequeue, CodeStreamOffset, CodeStreamRetention, CodeHandover,
	CodeBindingLost, CodeExchangeGone, CodeReplyChannel, CodeUrgentDropped, CodeStillBlocked,
	CodeNearMiss, CodeHeldLetter, CodePriorityIgnored, CodePrefetchLate, CodeRequeueUnlimited, CodeRetrySpread, CodeScenarioText,
	CodeUpgradeRefused, CodeUpgradeSetting, CodeUpgradePolicy, CodeUpgradeBehaviour, CodeMemoryAlarm, CodeUnreadRequests,
	CodeAccessRefused, CodeLimitReached, CodeOptionIgnored,
}
