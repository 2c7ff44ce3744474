class View { View(); };
struct Row : View {};
class Lock { ~Lock(); };
struct Guard { Lock lock; };
